"""What the operator can set. The field `name` comes from the variable `PARAFIT_<NAME>`."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from parafit.errors import InvalidInputError
from parafit.limits import MIB, Limits
from parafit.server.operations.model_cache import DEFAULT_CACHE_BYTES


def _split(value: object) -> object:
    return [item.strip() for item in value.split(",") if item.strip()] if isinstance(value, str) else value


CommaSeparated = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="PARAFIT_",
        env_ignore_empty=True,
        # PARAFIT_MAX_BODY_BYTES sets `max.body_bytes`.
        env_nested_delimiter="_",
        env_nested_max_split=1,
        frozen=True,
    )

    data_dir: Path = Path("parafit-data")
    database_url: str | None = Field(None, repr=False)
    bucket_url: str | None = Field(None, pattern=r"^s3://.", repr=False)
    dataset_roots: CommaSeparated = ()
    dask_scheduler: str | None = None

    api_keys: CommaSeparated = Field((), repr=False)
    predict_keys: CommaSeparated = Field((), repr=False)
    allow_keyless: bool = False
    allowed_hosts: CommaSeparated = ()
    allowed_origins: CommaSeparated = ()

    heavy_requests: PositiveInt = 6
    heavy_bytes: PositiveInt = 512 * MIB
    heavy_wait_seconds: NonNegativeFloat = 30
    stall_seconds: PositiveFloat = 60
    least_body_rate: PositiveInt = 16_384
    drain_seconds: PositiveInt = 25
    concurrent_jobs: PositiveInt = 2
    job_lease_seconds: PositiveFloat = 15

    threads: PositiveInt | None = None  # `parafit.cores` reads it, since the library obeys it too
    model_cache_bytes: PositiveInt = DEFAULT_CACHE_BYTES

    access_log: bool = True
    debug: bool = False

    max: Limits = Limits()

    @field_validator("database_url")
    @classmethod
    def _names_a_postgres_database(cls, url: str | None) -> str | None:
        if url and not re.match(r"postgres(ql)?(\+psycopg)?://[^/]*/[^?]", url):
            raise ValueError("it should look like postgresql://user:password@host/name")
        return url

    @field_validator("max")
    @classmethod
    def _limits_are_positive(cls, limits: Limits) -> Limits:
        for name, limit in asdict(limits).items():
            if limit < 1:
                raise ValueError(f"PARAFIT_MAX_{name.upper()} should be at least 1")
        return limits

    @property
    def has_keys(self) -> bool:
        return bool(self.api_keys or self.predict_keys)


def read_settings() -> Settings:
    """A fault is reported without the value, which may be a secret."""
    try:
        return Settings()
    except ValidationError as error:
        fault = error.errors()[0]
        variable = "_".join(["parafit", *map(str, fault["loc"])]).upper()
        unknown = fault["type"] == "unexpected_keyword_argument"
        reason = "there is no such limit" if unknown else fault["msg"].removeprefix("Value error, ")
        raise InvalidInputError("bad_setting", f"{variable}: {reason}.") from None
