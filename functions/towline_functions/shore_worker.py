"""Applies what the transport stored, posts to the ERP, and gives the shore's answers to operations."""

from towline import bootstrap
from towline_functions import on_lambda

handler = on_lambda(bootstrap.shore_worker)
