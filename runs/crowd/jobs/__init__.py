"""What a `do` block asks for and gets: places in a job, orders, and answers as rows."""
