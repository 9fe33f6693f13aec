# For `ray up cluster.yaml`, from this folder: a CPU head, and four-GPU spot workers on AWS.
# Replace each REPLACE_ value. docs/clusters.md says how, and what has been tried.
cluster_name: oncotune
max_workers: 4
idle_timeout_minutes: 5
auth_mode: token

provider:
  type: aws
  region: us-east-1
  cache_stopped_nodes: false

auth: {ssh_user: ubuntu}

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # It reads the data and conducts the search, and runs no trial.
    node_config:
      InstanceType: m7i.2xlarge
      ImageId: &image REPLACE_AN_UBUNTU_IMAGE_WITH_NVIDIA_DRIVERS
      # A group that Ray made would open SSH to the world. Yours lets in only itself and you.
      SecurityGroupIds: &group [REPLACE_YOUR_SECURITY_GROUP]
      BlockDeviceMappings: &disk [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 200, Encrypted: true}}]
  gpus:
    min_workers: 1  # A search plans its space from a node that is up.
    max_workers: 4
    resources: {CPU: 48, GPU: 4}
    node_config:
      InstanceType: g6.12xlarge
      InstanceMarketOptions: {MarketType: spot}
      ImageId: *image
      SecurityGroupIds: *group
      BlockDeviceMappings: *disk

# Named one by one, so that no data in this folder goes with them.
file_mounts:
  ~/source/oncotune: ./oncotune
  ~/source/pyproject.toml: ./pyproject.toml
  ~/source/requirements.lock: ./requirements.lock
  ~/source/README.md: ./README.md

setup_commands:
  - sudo apt-get update -qq && sudo apt-get install -y -qq nfs-common pipx
  - mkdir -p ~/studies && (mountpoint -q ~/studies || sudo mount -t nfs4 REPLACE_YOUR_NFS_SERVER:/ ~/studies)
  - sudo chown ubuntu ~/studies
  - pipx run uv venv --allow-existing --python 3.14 ~/venv
  - cd ~/source && pipx run uv pip install --python ~/venv --constraint requirements.lock '.[cluster]' boto3
  - grep -q venv/bin ~/.bashrc || echo 'export PATH=~/venv/bin:$PATH' >> ~/.bashrc
head_setup_commands: []

head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
