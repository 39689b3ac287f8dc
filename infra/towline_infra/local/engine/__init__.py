"""The emulator's process.

ministack deploys the template and serves the AWS APIs under IAM. These modules add what it lacks: state that
survives a kill, and a gateway, a Lambda runtime, event sources and alarms that behave as the product expects.
All of it runs on one event loop, so nothing here takes a lock. Private names of ministack are used freely,
which is why its version is pinned.
"""
