"""A real Kubernetes API server with its controllers, on loopback and with no node."""

import secrets

from machine import Machine, free_port, until


def start_control_plane(machine: Machine) -> None:
    etcd, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port, token = free_port(), secrets.token_hex(16)
    (machine.work / "tokens.csv").write_text(f"{token},check,1,system:masters\n")
    machine.env["KUBECONFIG"] = str(machine.work / "kubeconfig")
    machine.env["KUBECACHEDIR"] = str(machine.work / "kubecache")
    machine.run(f"""
        openssl genrsa -out accounts.key 2048
        kubectl config set-cluster check --server https://127.0.0.1:{port} --certificate-authority certs/apiserver.crt
        kubectl config set-credentials check --token {token}
        kubectl config set-context check --cluster check --user check
        kubectl config use-context check""")

    store = f"""etcd --data-dir etcd --listen-client-urls {etcd} --advertise-client-urls {etcd}
        --listen-peer-urls {peer} --initial-advertise-peer-urls {peer} --initial-cluster default={peer}"""
    machine.start("etcd", store.split())
    api = f"""kube-apiserver --etcd-servers {etcd} --bind-address 127.0.0.1 --secure-port {port} --cert-dir certs
        --advertise-address 127.0.0.1 --endpoint-reconciler-type none --service-cluster-ip-range 10.0.0.0/24
        --token-auth-file tokens.csv --authorization-mode RBAC --service-account-issuer check
        --service-account-key-file accounts.key --service-account-signing-key-file accounts.key"""
    machine.start("kube-apiserver", api.split())
    until("the API server", lambda: machine.works("kubectl get --raw /readyz"))
    controllers = """kube-controller-manager --kubeconfig kubeconfig --secure-port 0 --leader-elect=false
        --controllers serviceaccount,statefulset,disruption"""
    machine.start("kube-controller-manager", controllers.split())
