"""One thin module for each Lambda function: it wires a service to its AWS resources."""

import gc

# At the default of 700, the collector walks the libraries again and again while they load, and again in every batch.
gc.set_threshold(50_000)
