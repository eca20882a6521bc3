"""The values that Galaxy and the scheduler are sent, read as their own code reads them."""
