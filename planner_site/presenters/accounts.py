"""Members and tokens."""

from typing_extensions import TypedDict

from plans.models import Membership


class MemberData(TypedDict):
    id: int
    namespace: str
    user: str
    role: str


def present_member(member: Membership) -> MemberData:
    return {"id": member.pk, "namespace": member.namespace.name, "user": member.user.username, "role": member.role}
