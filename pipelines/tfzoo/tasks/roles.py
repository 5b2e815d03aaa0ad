"""What a tensor is for, where its name tells."""

from tfzoo_runtime.roles import by_role, role_of

__all__ = ["by_role", "role_of"]
