"""Unexpected errors."""

import logging
import secrets

logger = logging.getLogger(__name__)


def explain_fault(error: Exception) -> str:
    """Log an unexpected error, and give users its id in place of its details."""
    fault_id = secrets.token_hex(4)
    logger.error("Fault %s", fault_id, exc_info=error)
    if isinstance(error, MemoryError):
        return f"The machine ran out of memory (error {fault_id})."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror} (error {fault_id})."
    return f"Theramark met a fault of its own. The log has the details under error {fault_id}."
