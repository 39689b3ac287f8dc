"""Which ID tokens open a session, and tokens that expire."""

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.fees import DRAFT, fee_path
from tests.support.refusals import refused
from tests.support.world import World

ISSUER = "https://id.example.com"
KEY, OTHER_KEY = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
CLAIMS = {"iss": ISSUER, "aud": "towline", "sub": "u1", "towline_role": "finance", "towline_tenant": "123"}


def provider(request):
    if request.url.path == "/keys":
        return httpx.Response(
            200, json={"keys": [jwt.algorithms.ECAlgorithm.to_jwk(KEY.public_key(), True) | {"kid": "k"}]}
        )
    endpoints = {"authorization_endpoint": ISSUER, "token_endpoint": ISSUER, "jwks_uri": f"{ISSUER}/keys"}
    return httpx.Response(200, json={"issuer": ISSUER} | endpoints)


@pytest.fixture
def world():
    return World({"sign_in": {"issuer": ISSUER, "client_id": "towline"}}, peer=provider)


def sign_in(world, key=KEY, algorithm="ES256", kid="k", age=0, **changes):
    issued = int(world.clock.now().timestamp()) - age
    claims = {
        name: value for name, value in (CLAIMS | {"iat": issued, "exp": issued + 3600} | changes).items() if value
    }
    token = jwt.encode(claims, key and jwt.Key.load(key, algorithm), algorithm, {"kid": kid})
    return world.client(world.client("").post("/ops/v1/sign-in", {"idToken": token})["token"])


@pytest.mark.parametrize(
    "fault",
    [
        {"key": OTHER_KEY},
        {"key": None, "algorithm": "none"},
        {"key": "x" * 32, "algorithm": "HS256"},
        {"kid": "unknown"},
        {"iss": "https://other.example.com"},
        {"aud": "other"},
        {"aud": ["towline", "other"], "azp": "other"},
        {"age": 700},
        {"age": -700},
        {"exp": None},
    ],
)
def test_a_token_that_is_not_the_providers_own_and_fresh_is_refused(world, fault):
    with refused("UNAUTHENTICATED", "not accepted"):
        sign_in(world, **fault)


@pytest.mark.parametrize(
    ("claims", "cause"),
    [
        ({"towline_role": "root"}, "no role"),
        ({"towline_role": ["finance", "admin"]}, "several roles"),
        ({"towline_tenant": None}, "must name your tenant"),
        ({"towline_tenant": ["1", "2"]}, "several tenants"),
        ({"towline_role": "fleet"}, "must name your vessels"),
    ],
)
def test_a_claim_that_is_missing_grants_nothing(world, claims, cause):
    with refused("FORBIDDEN", cause):
        sign_in(world, **claims)


def test_a_session_has_its_vessels_and_ends(world):
    session = sign_in(world, towline_role="fleet", towline_vessels=["a", "b"], name="Анна\n Орлова")
    me = session.get("/ops/v1/me")
    assert (me["name"], me["vesselIds"], me["tenantId"]) == ("Анна Орлова (u1)", ["a", "b"], None)
    world.clock.skip(8 * 3600)
    with refused("UNAUTHENTICATED", "expired"):
        session.get("/ops/v1/me")


def test_a_token_expires_when_it_was_told_to_and_outlives_a_sign_out(world):
    wanted = {"name": "script", "role": "firstleg"}
    with refused("INVALID", "future"):
        world.api.post("/ops/v1/tokens", wanted | {"expiresAt": "2026-08-01T00:00:00Z"})
    token = world.api.post("/ops/v1/tokens", wanted | {"expiresAt": "2026-08-11T00:00:00Z"})["token"]
    world.client(token).post("/ops/v1/sign-out", {"token": token})
    world.client(token).put(fee_path("f"), DRAFT)
    world.clock.skip(86400)
    with refused("UNAUTHENTICATED", "expired"):
        world.client(token).get("/ops/v1/me")
