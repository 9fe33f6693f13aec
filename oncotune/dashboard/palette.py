"""Okabe and Ito's colours, which stay apart under every common colour blindness."""

BLUE, ORANGE, GREEN, PURPLE = "#0072B2", "#E69F00", "#009E73", "#CC79A7"
SKY, RED, YELLOW, GREY = "#56B4E9", "#D55E00", "#F0E442", "#999999"
SERIES = BLUE, ORANGE, GREEN, PURPLE, SKY, RED, YELLOW
TONES = {
    **{"running": GREEN, "completed": BLUE, "pruned": GREY, "interrupted": PURPLE},
    **{"diverged": ORANGE, "failed": RED, "rerun": SKY},
    **{"starting": GREEN, "finished": BLUE, "stopped": ORANGE, "damaged": RED},
    **{"train": GREY, "validation": BLUE, "test": ORANGE},
    **{"info": SKY, "warning": ORANGE, "error": RED},
}


def series(number: int) -> str:
    return SERIES[number % len(SERIES)]
