#!/usr/bin/env bats
# The manifests, on a real kube-apiserver and controller manager. There is no kubelet, so no pod runs.

# shellcheck source=test/cli/serving.bash
source "$BATS_TEST_DIRNAME/../cli/serving.bash"

MANIFESTS=$ROOT/contrib/numatop.kubernetes.yml

kubectl() {
	command kubectl --kubeconfig kubeconfig --cache-dir cache "$@"
}

# All of it is on the loopback, and has one node, "db7".
start_cluster() {
	local client peer token=$RANDOM$RANDOM$RANDOM$RANDOM

	choose_port && client=http://127.0.0.1:$PORT
	choose_port && peer=http://127.0.0.1:$PORT
	spawn etcd --data-dir etcd --listen-client-urls "$client" --advertise-client-urls "$client" \
		--listen-peer-urls "$peer" --initial-advertise-peer-urls "$peer" --initial-cluster "default=$peer" 2>etcd.log
	openssl genrsa -out accounts.key 2048
	echo "$token,admin,admin,system:masters" >tokens
	choose_port
	spawn kube-apiserver --etcd-servers "$client" --bind-address 127.0.0.1 --advertise-address 127.0.0.1 \
		--endpoint-reconciler-type none --secure-port "$PORT" --cert-dir certificates --token-auth-file tokens \
		--authorization-mode RBAC --service-account-issuer test --service-account-key-file accounts.key \
		--service-account-signing-key-file accounts.key --service-cluster-ip-range 10.0.0.0/24 2>apiserver.log
	kubectl config set-cluster test --server "https://127.0.0.1:$PORT" --certificate-authority "$PWD/certificates/apiserver.crt"
	kubectl config set-credentials admin --token "$token"
	kubectl config set-context test --cluster test --user admin
	kubectl config use-context test
	wait_until kubectl get --raw /readyz
	spawn kube-controller-manager --kubeconfig kubeconfig --secure-port 0 --leader-elect=false \
		--controllers daemonset,serviceaccount 2>controllers.log
	kubectl create -f - <<<'{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "db7", "labels": {"kubernetes.io/os": "linux"}}}'
}

# apply SED-SCRIPT
apply() {
	sed "$1" "$MANIFESTS" | kubectl apply --validate=strict --warnings-as-errors -f -
}

find_pod() {
	POD=$(kubectl -n numatop get pods -o 'jsonpath={.items[0].metadata.name}')
}

was_refused() {
	kubectl -n numatop get events | grep 'violates PodSecurity.*hostPID'
}

@test "the manifests are accepted, the node gets its pod, and Prometheus finds that" {
	start_cluster
	serve --source timer
	apply "s/9846/$PORT/"
	wait_until find_pod

	# What the scheduler and the kubelet would do.
	kubectl -n numatop create -f - <<<'{"apiVersion": "v1", "kind": "Binding", "metadata": {"name": "'"$POD"'"}, "target": {"name": "db7"}}'
	kubectl -n numatop patch pod "$POD" --subresource status -p '{"status": {"podIP": "127.0.0.1"}}'
	{
		echo 'scrape_configs:'
		sed 's/15s/1s/; s/- role: pod/&\n      kubeconfig_file: kubeconfig/' "$ROOT/contrib/numatop.scrape.yml"
	} >prometheus.yml
	start_prometheus
	wait_until answers 'numatop_node_memory_size_bytes{node="0"}' \
		"map(.metric | [.job, .instance, .numatop_pod]) == [[\"numatop\", \"db7\", \"$POD\"]]"
}

@test "a misspelt field is refused, and so is the pod under a lower level of Pod Security" {
	start_cluster
	run ! apply 's/hostPID:/hostPid:/'
	[[ $output == *'unknown field'*hostPid* ]]
	apply 's/enforce: privileged/enforce: baseline/'
	wait_until was_refused
	run ! find_pod
}
