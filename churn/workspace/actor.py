"""Who asks for a job, and what they may do."""

from dataclasses import dataclass
from enum import StrEnum

from churn.errors import ForbiddenError


class Permission(StrEnum):
    """What an actor may do with the journal. Every actor may score."""

    READ = "read"
    WRITE = "write"


@dataclass(frozen=True)
class Actor:
    """Someone who asks for a job.

    Attributes:
        name: The name under which the journal logs what they read and change.
        permissions: What they may do with the journal. With none, they may only score.
        is_identified: Whether they showed any credential.

    >>> import churn
    >>> analyst = churn.Actor("ann", frozenset({churn.Permission.READ}))
    >>> analyst.may(churn.Permission.WRITE)
    False
    """

    name: str
    permissions: frozenset[Permission] = frozenset(Permission)
    is_identified: bool = True

    def may(self, permission: Permission) -> bool:
        """Whether they have this permission."""
        return permission in self.permissions

    def require(self, permission: Permission) -> None:
        """Raises `ForbiddenError` unless they have this permission."""
        if not self.may(permission):
            code = f"may_not_{permission}" if self.is_identified else "not_identified"
            raise ForbiddenError(f"{self.name} may not {permission} the journal", code=code)
