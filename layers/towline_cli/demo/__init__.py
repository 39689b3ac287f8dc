"""`towline demo`: drives a local stack over HTTP, and checks everything that it prints."""
