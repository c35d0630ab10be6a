"""`Imputer`, which applies a method that fills gaps to a user's tables."""
