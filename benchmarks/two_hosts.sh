#!/usr/bin/env bash
# Trains on two ranks in two network namespaces, so that every message crosses a network interface, and checks the
# bytes on that interface and the weights. Needs root, iproute2, and conbrio with ".[mpi,mpich]" on the PATH.
set -euo pipefail

a=conbrio-a-$$ b=conbrio-b-$$ folder=$(mktemp -d)
trap 'ip netns delete $a; ip netns delete $b; rm -r "$folder"' EXIT
cd "$folder"

ip netns add $a
ip netns add $b
ip link add wire netns $a type veth peer name wire netns $b
for host in "$a 10.77.0.1" "$b 10.77.0.2"; do
    read -r name address <<<"$host"
    ip -n "$name" address add "$address/24" dev wire
    ip -n "$name" link set wire up
    ip -n "$name" link set lo up
done

# mpiexec calls this in place of ssh. A host name of its own keeps MPI from taking shared memory for a short cut.
cat >enter <<EOF
#!/usr/bin/env bash
while [[ \$1 == -* ]]; do shift; done
[[ \$1 == 10.77.0.1 ]] && name=$a || name=$b
shift
exec ip netns exec \$name unshare --uts sh -c "hostname \$name; \$*"
EOF
chmod +x enter

python -c "import numpy as np; np.save('data.npy', np.random.default_rng(0).random((10_000, 784), np.float32))"
train=(conbrio train rbm data.npy --hidden 500 --batch-size 1000 --epochs 10 --seed 0 --threads 1 --json --quiet)
echo "Shared memory: $("${train[@]}" --ranks 2 -o local.safetensors)"
echo "Two hosts:     $(UCX_TLS=tcp,self FI_PROVIDER=tcp ip netns exec $a \
    mpiexec -launcher ssh -launcher-exec "$folder/enter" -iface wire -hosts 10.77.0.1,10.77.0.2 -n 2 \
    "${train[@]}" --mpi -o remote.safetensors)"

python - "$(ip netns exec $b cat /sys/class/net/wire/statistics/tx_bytes)" <<'EOF'
import sys

import numpy as np

import conbrio as cb

local, remote = (cb.load(f"{name}.safetensors")[-1] for name in ("local", "remote"))
sent, needed = int(sys.argv[1]), 4 * remote.components_.size * remote.n_steps_
print(f"Rank 1 sent {sent / 1e6:.0f} MB over the interface; its slopes and weights come to {needed / 1e6:.0f} MB.")
assert sent >= needed
np.testing.assert_array_equal(remote.components_, local.components_)
print("The weights are the same as over shared memory.")
EOF
