"""A real Kubernetes control plane on loopback: etcd and the API server, with no controllers."""

import http.client
import json
import secrets
import ssl
from contextlib import ExitStack, contextmanager

from tests.e2e.tools import Child, free_ports, run

RBAC = "/apis/rbac.authorization.k8s.io/v1"


class Cluster:
    def __init__(self, folder, port):
        self.folder, self.port = folder, port
        self.url = f"https://127.0.0.1:{port}"
        self.ca_file = folder / "pki/apiserver.crt"
        self.admin_token, self.scheduler_token = secrets.token_hex(16), secrets.token_hex(16)

    def request(self, method, path, body=None, token=None):
        """The status and the text of the answer. PATCH is a merge patch."""
        context = ssl.create_default_context(cafile=self.ca_file)
        connection = http.client.HTTPSConnection("127.0.0.1", self.port, context=context, timeout=60)
        headers = {
            "Authorization": f"Bearer {token or self.admin_token}",
            "Content-Type": "application/merge-patch+json" if method == "PATCH" else "application/json",
        }
        try:
            connection.request(method, path, None if body is None else json.dumps(body), headers)
            reply = connection.getresponse()
            return reply.status, reply.read().decode()
        finally:
            connection.close()

    def call(self, method, path, body=None, token=None):
        """The object that a successful request returns."""
        status, text = self.request(method, path, body, token)
        assert status < 300, f"{method} {path}: {status} {text}"
        return json.loads(text)

    def kubeconfig(self, token=None):
        """Writes one, by default the administrator's, and returns its path."""
        path = self.folder / f"kubeconfig-{secrets.token_hex(4)}"
        server = {"server": self.url, "certificate-authority": str(self.ca_file)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": token or self.admin_token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        path.write_text(json.dumps(config))
        return path

    def kubectl(self, *arguments, stdin=None):
        return run(
            "kubectl",
            "--kubeconfig",
            self.kubeconfig(),
            "--cache-dir",
            self.folder / "cache",
            *arguments,
            stdin=stdin,
        )

    def create_namespace(self, name, labels=None):
        self.call("POST", "/api/v1/namespaces", {"metadata": {"name": name, "labels": labels}})
        return name

    def create_node(self, name, resources=None):
        """A node that exists only in the API."""
        room = {"cpu": "8", "memory": "32Gi", "pods": "110", **(resources or {})}
        return self.call(
            "POST",
            "/api/v1/nodes",
            {"metadata": {"name": name}, "status": {"capacity": room, "allocatable": room}},
        )

    def create_pod(self, namespace, name, resources=None, labels=None, **spec):
        container = {
            "name": "main",
            "image": "none",
            "resources": {"requests": resources, "limits": resources},
        }
        spec = {"containers": [container], "terminationGracePeriodSeconds": 0, **spec}
        body = {"metadata": {"name": name, "labels": labels}, "spec": spec}
        return self.call("POST", f"/api/v1/namespaces/{namespace}/pods", body)

    def pod(self, namespace, name):
        return self.call("GET", f"/api/v1/namespaces/{namespace}/pods/{name}")

    def delete_pod(self, namespace, name):
        self.call("DELETE", f"/api/v1/namespaces/{namespace}/pods/{name}")

    def create_account(self, namespace, name, rules):
        """A ServiceAccount, bound to a Role with these rules."""
        metadata = {"metadata": {"name": name}}
        self.call("POST", f"/api/v1/namespaces/{namespace}/serviceaccounts", metadata)
        self.call("POST", f"{RBAC}/namespaces/{namespace}/roles", {**metadata, "rules": rules})
        binding = {
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": name},
            "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": namespace}],
        }
        self.call("POST", f"{RBAC}/namespaces/{namespace}/rolebindings", metadata | binding)

    def token(self, namespace, account):
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token"
        return self.call("POST", path, {"spec": {"expirationSeconds": 3600}})["status"]["token"]


@contextmanager
def control_plane(folder):
    client_port, peer_port, port = free_ports(3)
    clients, peers = f"http://127.0.0.1:{client_port}", f"http://127.0.0.1:{peer_port}"
    cluster, key, tokens = Cluster(folder, port), folder / "accounts.key", folder / "tokens.csv"
    run("openssl", "genrsa", "-out", key, 2048)
    tokens.write_text(
        f"{cluster.admin_token},admin,1,system:masters\n{cluster.scheduler_token},system:kube-scheduler,2\n"
    )
    etcd = [
        f"--data-dir={folder}/etcd",
        "--unsafe-no-fsync",
        f"--listen-client-urls={clients}",
        f"--advertise-client-urls={clients}",
        f"--listen-peer-urls={peers}",
        f"--initial-advertise-peer-urls={peers}",
        f"--initial-cluster=default={peers}",
    ]
    api_server = [
        f"--etcd-servers={clients}",
        f"--secure-port={port}",
        f"--cert-dir={folder}/pki",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",  # It would refuse a loopback address.
        f"--token-auth-file={tokens}",
        "--authorization-mode=RBAC",
        f"--service-account-key-file={key}",
        f"--service-account-signing-key-file={key}",
        "--service-account-issuer=https://kubernetes.default.svc",
        "--service-cluster-ip-range=10.96.0.0/24",
        "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",  # Both wait for controllers.
        "--kubelet-preferred-address-types=InternalIP,Hostname",
    ]
    with ExitStack() as stack:
        stack.enter_context(Child(folder / "etcd.log", "etcd", *etcd))
        server = stack.enter_context(Child(folder / "kube-apiserver.log", "kube-apiserver", *api_server))
        for path in ("/readyz", "/api/v1/namespaces/default"):
            server.until(lambda path=path: cluster.request("GET", path)[0] == 200)
        yield cluster
