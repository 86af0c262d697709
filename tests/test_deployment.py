import pytest
import yaml

from tests.support import ROOT, SAMPLE
from training import synthetic


@pytest.mark.filterwarnings("ignore")
def test_the_kubernetes_manifest_fits_kubernetes_schemas():
    import kubernetes_validate

    resources = [
        one for path in ROOT.glob("deploy/*.yaml") for one in yaml.safe_load_all(path.read_text())
    ]
    kinds = {
        kubernetes_validate.validate(each, "1.33", strict=True) and each["kind"]
        for each in resources
    }
    assert {"Deployment", "Secret", "HorizontalPodAutoscaler", "CronJob"} <= kinds


def test_a_pod_requests_what_it_limits_and_stops_within_its_grace_period():
    resources = yaml.safe_load_all((ROOT / "deploy" / "churn.yaml").read_text())
    [pod] = (each["spec"]["template"]["spec"] for each in resources if each["kind"] == "Deployment")
    [container] = pod["containers"]
    assert container["resources"]["requests"].keys() == container["resources"]["limits"].keys()
    variables = {each["name"]: each["value"] for each in container["env"]}
    before_stop = int(container["lifecycle"]["preStop"]["exec"]["command"][-1])
    longest = before_stop + int(variables["CHURN_SHUTDOWN_SECONDS"])
    assert longest < pod["terminationGracePeriodSeconds"]


def test_compose_goes_without_keys_only_on_loopback():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"].values()
    ports = [port for service in services for port in service.get("ports", ())]
    assert [port.split(":")[0] for port in ports] == ["127.0.0.1"] * 2


def test_compose_looks_for_the_journal_at_its_volumes_root_in_every_postgresql():
    """Anywhere else, a new major version would start an empty journal beside the old one."""
    service = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]["postgres"]
    [volume] = service["volumes"]
    assert volume == "${CHURN_POSTGRES_VOLUME:-journal}:" + service["environment"]["PGDATA"]


def test_the_locks_give_users_what_is_tested():
    serve, train, dev = (
        {line.split()[0] for line in (ROOT / f"requirements/{name}.txt").read_text().splitlines()}
        for name in ("serve", "train", "dev")
    )
    assert serve <= train
    assert {pin.partition("==")[0] for pin in train - dev} <= {"ml-dtypes"}


def test_the_sample_is_the_generators():
    assert SAMPLE.read_text() == synthetic.customers(2000).write_csv()
