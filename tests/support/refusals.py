from contextlib import contextmanager

import pytest

from towline.errors import TowlineError


@contextmanager
def refused(code, naming=""):
    with pytest.raises(TowlineError) as caught:
        yield caught
    assert caught.value.code == code, str(caught.value)
    assert naming in str(caught.value)
