"""Whatever needs a person, and the questions that the person on call may ask about it."""
