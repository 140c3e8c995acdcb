"""Refusals, with the HTTP status that each gets."""

from sigverify.core.errors import SigverifyError


class ServiceError(SigverifyError):
    status = 500


class BadRequest(ServiceError):
    status = 422


class Unauthenticated(ServiceError):
    status = 401


class Forbidden(ServiceError):
    status = 403


class NotFound(ServiceError):
    status = 404


class Conflict(ServiceError):
    status = 409


class Locked(ServiceError):
    status = 423


class TooFast(ServiceError):
    status = 429
