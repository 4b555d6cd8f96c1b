"""Tells denied access from a store's other failures, which each client reports in its own way."""

import re

# Azure refuses a signature that was made for another folder as it refuses a wrong one.
AZURE_DENIALS = "Authorization", "AuthenticationFailed", "NoAuthenticationInformation"
# An answer to HEAD has no body, so the client gives its HTTP status as the error's code.
S3_DENIALS = "AccessDenied", "403"
GCS_DENIAL = re.compile(r"denied|does not have", re.IGNORECASE)


def is_denied(error: BaseException) -> bool:
    """Whether the store refused a request because the caller has no right to that path."""
    if isinstance(error, PermissionError):
        # s3fs raises this for an expired token and a wrong clock too. Its cause has the code.
        response = getattr(error.__cause__, "response", None)
        return not isinstance(response, dict) or response["Error"]["Code"] in S3_DENIALS
    client = type(error).__module__.partition(".")[0]
    if client == "azure":
        return (getattr(error, "error_code", None) or "").startswith(AZURE_DENIALS)
    # gcsfs keeps only the message of a 403, which may also be about a quota or a rate limit.
    forbidden = isinstance(error, OSError) and str(error).startswith("Forbidden: ")
    anonymous = client == "gcsfs" and getattr(error, "code", None) == 401
    return (forbidden or anonymous) and GCS_DENIAL.search(str(error).splitlines()[-1]) is not None
