"""The CDK constructs, and the local stack that runs their template."""
