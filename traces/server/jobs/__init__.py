"""Jobs that a Galaxy ran: their imports, their list and their replays."""
