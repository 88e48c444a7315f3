"""From the format of release 0.2.0."""

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    pass
