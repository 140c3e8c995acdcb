"""Named policies."""

from sqlalchemy import bindparam, select

from sigverify.service.branch.bundles import verifier_in_use
from sigverify.service.branch.fields import Rates
from sigverify.service.errors import BadRequest, Conflict, NotFound
from sigverify.service.storage.tables import policies
from sigverify.service.work import Work

DEFAULT = "default"
_BY_NAME = select(policies.c.policy).where(policies.c.name == bindparam("name"))


def named(work: Work, name: str) -> Rates:
    if (stored := work.db.execute(_BY_NAME, {"name": name}).scalar()) is None:
        raise NotFound("no_policy", f"There is no policy {name}.")
    return Rates.model_validate_json(stored)


def define(work: Work, name: str, rates: Rates) -> Rates:
    if not verifier_in_use(work, held=True).supports(rates.policy):
        raise BadRequest("unsupported_rate", "The bundle in use has too little data to vouch for those rates.")
    work.db.execute(policies.delete().where(policies.c.name == name))
    work.db.execute(policies.insert().values(name=name, policy=rates.model_dump_json()))
    work.log("policy_defined", policy=name, rates=rates.model_dump())
    return rates


def listing(work: Work) -> dict[str, Rates]:
    return {
        row.name: Rates.model_validate_json(row.policy)
        for row in work.db.execute(select(policies).order_by(policies.c.name))
    }


def remove(work: Work, name: str) -> dict[str, Rates]:
    if name == DEFAULT:
        raise Conflict("default_policy", "The default policy can be changed, but not removed.")
    named(work, name)
    work.db.execute(policies.delete().where(policies.c.name == name))
    work.log("policy_removed", policy=name)
    return listing(work)
