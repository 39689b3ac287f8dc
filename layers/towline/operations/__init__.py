"""What the person on call sees and presses. It owns no business data, and asks each table's owner."""
