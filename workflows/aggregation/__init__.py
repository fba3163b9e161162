"""The `aggregate` block's work: from rows to the methods of `workflows.inference`, and back."""
