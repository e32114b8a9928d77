import pytest

from tools.check_includes import faults


@pytest.mark.parametrize(
    ("file", "include", "allowed"),
    [
        ("runtime/a.cc", '"storage/table.h"', True),
        ("storage/deep/a.h", '"runtime/engine.h"', False),
        ("storage/a.cc", "<planner/statement.h>", False),
        ("storage/a.cc", '"../runtime/engine.h"', False),
        ("kernels/a.cc", "<hwy/highway.h>", True),
        ("storage/a.cc", '"hwy/highway.h"', False),
        ("include/circa/a.h", '"circa/types.h"', True),
        ("include/circa/a.h", "<string_view>", True),
        ("include/circa/a.h", "<fmt/core.h>", False),
        ("include/circa/a.h", "<lz4.h>", False),
        ("include/circa/a.h", '"base/types.h"', False),
    ],
)
def test_include_direction(write, tmp_path, file, include, allowed):
    write(file, f"#include {include}\n")
    assert len(list(faults(tmp_path))) == (0 if allowed else 1)
