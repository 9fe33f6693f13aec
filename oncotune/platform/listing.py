"""The systems, with the spaces that this machine would search."""

from typing import Any, Literal, get_args, get_origin

from oncotune.data.phantoms import CLASSES
from oncotune.platform.settings import ALL, DEFAULT_SECONDS, listed, to_systems
from oncotune.trainables.hardware import detect_hardware
from oncotune.trainables.system import Task
from oncotune.trainables.systems import SYSTEMS

TYPICAL_IMAGES = 800


def systems(*names: str) -> list[dict[str, Any]]:
    """Every system, or those named, with its space for ten minutes on 800 images.

    A choice's `also` lists the values that it takes only when asked, such as a paper's ablations.
    """
    entries, hardware = [], detect_hardware()
    for name, system in (to_systems([n for n in listed(names) if n != ALL]) or SYSTEMS).items():
        task = Task(CLASSES, TYPICAL_IMAGES, name=system.task)
        space, types = system.space(task, hardware, DEFAULT_SECONDS), system.types(task)
        parameters = space.to_json()
        for key, parameter in space.parameters.items():
            allowed = get_args(types[key]) if get_origin(types.get(key)) is Literal else ()
            also = [value for value in allowed if value not in parameter]
            parameters[key] |= {"default": parameter.nearest(None), "also": also}
        about = {"name": name, "task": system.task, "summary": system.summary}
        entries.append(about | {"default": space.default, "space": parameters})
    return entries
