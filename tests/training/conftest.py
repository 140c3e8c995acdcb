import pytest

from tests.needs import need


class ModuleNeedingTorch(pytest.Module):
    def collect(self):
        need("torch")  # Before the module's own imports would fail.
        return super().collect()


def pytest_pycollect_makemodule(module_path, parent):
    return ModuleNeedingTorch.from_parent(parent, path=module_path)
