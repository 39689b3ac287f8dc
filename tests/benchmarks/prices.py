"""What the dollars are modelled from: list prices in us-east-1 with no free tier, and assumed waits."""

MILLION, GIGABYTE = 1_000_000, 1024**3
PRICES = {
    "write": 0.625 / MILLION,
    "read": 0.125 / MILLION,
    "API request": 3.5 / MILLION,
    "invocation": 0.2 / MILLION,
    "GB-second": 13.3334 / MILLION,
    "SQS request": 0.4 / MILLION,
    "S3 write": 5 / MILLION,
    "S3 read": 0.4 / MILLION,
    "secret read": 5 / MILLION,
    "trace": 5 / MILLION,
    "log byte": 0.53 / GIGABYTE,  # taken in, and kept for a month
    "table byte": 0.45 / GIGABYTE,  # for a month, with point-in-time recovery
    "alarm": 0.1,
    "metric": 0.3,
    "secret": 0.4,
}
WAIT_SECONDS = {"TransactWriteItems": 0.02, "Invoke": 0.012, "POST": 0.015}
OTHER_WAIT_SECONDS, WAIT_SECONDS_PER_WRITE_UNIT = 0.005, 0.0002
ONE_PROCESSOR_MEGABYTES = 1769
"""With less memory, a function gets that share of a processor."""


def dollars(used):
    return sum(PRICES[name] * amount for name, amount in used.items())
