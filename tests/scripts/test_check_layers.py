import pytest

from check_layers import problems


@pytest.mark.parametrize(
    ("file", "include", "problem"),
    [
        ("model/a.c", "base/buf.h", None),
        ("mysql/log/a.c", "mysql/ddl/ddl.h", None),
        ("oceanbase/a.c", "mysql/a.h", None),
        ("job/a.c", "engine/a.h", None),
        ("base/a.h", "model/cell.h", "base may not use model"),
        ("sql/a.c", "store/a.h", "sql may not use store"),
        ("engine/a.c", "mysql/a.h", "engine may not use mysql"),
        ("mysql/a.c", "engine/a.h", "mysql may not use engine"),
        ("mysql/a.c", "oceanbase/a.h", "mysql may not use oceanbase"),
        ("base/a.c", "base/../cli/a.h", "base may not use cli"),
        ("base/a.c", "../cli/a.h", "as a path from src/"),
        ("misc/a.c", "base/buf.h", "misc is not in the layer table"),
    ],
)
def test_includes_follow_the_layer_table(tmp_path, file, include, problem):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(f'#include <stdio.h>\n#include "{include}"\n')
    found = list(problems(tmp_path))
    assert [problem in line for line in found] == ([True] if problem else [])
