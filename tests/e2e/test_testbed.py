"""The shared servers themselves."""

import pytest

from conftest import emptied


def test_a_server_that_a_test_broke_is_replaced(oceanbase):
    oceanbase.query("CREATE DATABASE left_over")
    oceanbase.kill()
    with pytest.warns(UserWarning, match="cannot be emptied"):
        emptied(oceanbase)
    assert not oceanbase.query("SHOW DATABASES LIKE 'left_over'")
