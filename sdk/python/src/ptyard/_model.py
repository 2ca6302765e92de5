"""The base of the generated wire types."""

from pydantic import BaseModel, ConfigDict


class Model(BaseModel):
    """Fields that a later server adds are kept in `model_extra`."""

    model_config = ConfigDict(extra="allow", populate_by_name=True, defer_build=True)

    def to_json(self) -> str:
        return self.model_dump_json(by_alias=True, exclude_none=True)
