"""What the artist is told about a walk's stretches: which clip is missing, and where."""

from ...core.locomotion.inspection import Fault
from ...core.locomotion.review import Gap, Lack, Review


def remarks_on(review: Review) -> list[str]:
    return [f"{_where(review, gap).capitalize()} {_what(review, gap)}" for gap in review.gaps]


def why_broken(review: Review, fault: Fault) -> str:
    gap = review.gap(Lack.FIT, fault.start, fault.stop)
    return f"{_where(review, gap)} the character would {fault.flaw.value}; add a clip of {_missing(review, gap)}"


def _where(review: Review, gap: Gap) -> str:
    start, end = (
        f"{(along - review.trajectory.path.span[0]) * review.database.scale:.1f}" for along in (gap.start, gap.end)
    )
    return f"at {start} along the path" if start == end else f"from {start} to {end} along the path"


def _missing(review: Review, gap: Gap) -> str:
    return gap.clip if gap.clip == "standing" else f"{gap.clip} at a speed of {gap.speed * review.database.scale:.2g}"


def _what(review: Review, gap: Gap) -> str:
    missing = _missing(review, gap)
    if gap.lack is Lack.FALLBACK:
        return f"none of the clips serves, so the starter set stands in; add one of {missing}"
    if gap.lack is Lack.FIT:
        return f"the clips fit badly; add one of {missing}"
    cause = "none of its clips has a whole stride that goes that way" if gap.lacks_tag else "its clips do not fit there"
    if gap.tag and gap.clip == "standing":
        return f"the tag '{gap.tag}' does not play, because its clips do not stay put; use the waypoint's Play instead"
    if not gap.tag:
        return f"the chooser's database does not play, because {cause}; give it a clip of {missing}"
    return f"the tag '{gap.tag}' does not play, because {cause}; tag a clip of {missing}"
