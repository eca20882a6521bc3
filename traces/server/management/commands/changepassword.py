import getpass
from typing import Any

from django.contrib.auth.management.commands import changepassword
from django.contrib.auth.models import User

from traces.server.accounts.actions import accounts


class Command(changepassword.Command):
    help = "Change a person's password, and revoke their API tokens."

    def handle(self, *args: Any, **options: Any) -> str:
        done = super().handle(*args, **options)
        user = User.objects.get(username=options["username"] or getpass.getuser())
        accounts.revoke_all_tokens(user, by="the command line")
        return str(done)
