"""Finds a deployed stack with the user's AWS credentials, and remembers how to call it."""

import click

from towline import exact_json
from towline.errors import TowlineError, Unavailable
from towline_cli.api import login_file
from towline_cli.extras import require
from towline_cli.files import replacing
from towline_cli.output import json_option, say, show

AWS_WAIT_SECONDS = 10


def _look_up(stack: str, profile: str | None, region: str | None) -> tuple[dict[str, str], str]:
    """The stack's outputs, and its admin token."""
    import boto3
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError, ConnectionError, HTTPClientError

    config = Config(connect_timeout=AWS_WAIT_SECONDS, read_timeout=AWS_WAIT_SECONDS, retries={"mode": "standard"})
    try:
        session = boto3.Session(profile_name=profile, region_name=region)
        (found,) = session.client("cloudformation", config=config).describe_stacks(StackName=stack)["Stacks"]
        outputs = {output["OutputKey"]: output["OutputValue"] for output in found.get("Outputs", [])}
        if not {"ApiUrl", "ConsoleUrl", "AdminSecretArn"} <= outputs.keys():
            raise TowlineError(f"The stack {stack} is {found['StackStatus']}, without Towline's outputs. Deploy it.")
        secret = session.client("secretsmanager", config=config).get_secret_value(SecretId=outputs["AdminSecretArn"])
    except (ConnectionError, HTTPClientError) as error:
        raise Unavailable(f"AWS was not reached: {error}. Try again.") from None
    except (BotoCoreError, ClientError) as error:
        raise TowlineError(f"Could not read the stack {stack}: {error}. Check --env, --profile and --region.") from None
    return outputs, exact_json.loads(secret["SecretString"].encode(), "The admin secret")["token"]


@click.command()
@click.option("--env", required=True, metavar="NAME", help="The environment, as in cdk.json.")
@click.option("--profile", help="An AWS profile. Default: your usual credentials.")
@click.option("--region", help="Default: the profile's.")
@json_option
def login(env: str, profile: str | None, region: str | None) -> None:
    """Find a deployed stack's URL and admin token, and remember them for the other commands."""
    require("aws")
    from towline_infra.environments import Environment

    outputs, token = _look_up(Environment(name=env).stack_name, profile, region)
    found = {"env": env, "url": outputs["ApiUrl"], "consoleUrl": outputs["ConsoleUrl"]}
    file = login_file()
    file.parent.mkdir(0o700, parents=True, exist_ok=True)
    with replacing(file) as stream:
        stream.write(exact_json.dumps(found | {"adminToken": token}).encode())
    line = f"Logged in to {env}, whose console is {found['consoleUrl']}. The token is in {file}; delete it to log out."
    show(found | {"file": str(file)}, lambda: say(line))
