"""Records in DynamoDB tables, and the unit of work that changes them."""
