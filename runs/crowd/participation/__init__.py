"""A participant's side: admission, pages of items, and taking their answers."""
