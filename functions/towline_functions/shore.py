"""The ships' API, which only stores. A frame's seal is its credential, so this function reads no token."""

from towline import bootstrap
from towline_functions import on_lambda

handler = on_lambda(bootstrap.shore)
