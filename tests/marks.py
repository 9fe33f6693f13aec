import pytest
import torch

only_on_a_cpu = pytest.mark.skipif(
    torch.cuda.is_available(), reason="A GPU's sums differ from run to run."
)
