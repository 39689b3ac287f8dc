"""One thin module for each Lambda function: it wires a service to its AWS resources."""
