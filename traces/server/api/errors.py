from typing import Any

from rest_framework.response import Response
from rest_framework.views import exception_handler

from traces.documents.base import InputError


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, InputError):
        return Response(
            {"detail": str(error), "problems": [problem.model_dump() for problem in error.problems]}, status=400
        )
    if isinstance(error, RecursionError):
        return Response({"detail": "The body is nested too deeply."}, status=400)
    return exception_handler(error, context)
