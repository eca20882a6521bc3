"""Jobs: tables, Galaxy's database, and traces pasted from TPV."""
