# What the generated calls reach. generate.py says which call goes where.
apiVersion: v1
kind: ServiceAccount
metadata: {name: caller}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: caller}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ptyard-use}
subjects: [{kind: ServiceAccount, name: caller}]
---
apiVersion: ptyard.dev/v1alpha1
kind: Workspace
metadata: {name: demo}
spec:
  storage: {ephemeral: true}
  defaultShell: false
  setup: echo set up
  agent:
    command: [python3, /agent/agent.py]
  podTemplate:
    spec:
      containers: [{name: workspace, volumeMounts: [{name: agent, mountPath: /agent}]}]
      volumes: [{name: agent, configMap: {name: agent}}]
---
apiVersion: ptyard.dev/v1alpha1
kind: Workspace
metadata: {name: suspended}
spec: {storage: {ephemeral: true}, defaultShell: false, suspend: true}
---
apiVersion: ptyard.dev/v1alpha1
kind: Shell
metadata: {name: demo.bash}
spec: {workspace: demo, record: true}
---
# It prints what it is typed and runs none of it. Raw mode keeps control characters from ending it.
apiVersion: ptyard.dev/v1alpha1
kind: Shell
metadata: {name: demo.echo}
spec: {workspace: demo, command: [sh, -c, stty raw -echo && exec cat], record: true}
---
apiVersion: ptyard.dev/v1alpha1
kind: Shell
metadata: {name: demo.doomed}
spec: {workspace: demo, command: [cat]}
---
apiVersion: ptyard.dev/v1alpha1
kind: Shell
metadata: {name: demo.finished}
spec: {workspace: demo, command: [echo, finished], record: true}
---
apiVersion: ptyard.dev/v1alpha1
kind: AgentSession
metadata: {name: demo.talk}
spec: {workspace: demo, prompt: say hello}
---
apiVersion: ptyard.dev/v1alpha1
kind: AgentSession
metadata: {name: demo.ask}
spec: {workspace: demo}
---
apiVersion: ptyard.dev/v1alpha1
kind: AgentSession
metadata: {name: demo.busy}
spec: {workspace: demo}
---
apiVersion: ptyard.dev/v1alpha1
kind: WorkspaceTemplate
metadata: {name: tasks}
spec:
  workspace:
    setup: git init -q app && git -C app -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m a
    agent:
      command: [python3, /agent/agent.py]
    podTemplate:
      spec:
        containers: [{name: workspace, volumeMounts: [{name: agent, mountPath: /agent}]}]
        volumes: [{name: agent, configMap: {name: agent}}]
---
# Its workspace sleeps once it has a verdict, so the archive answers for it.
apiVersion: ptyard.dev/v1alpha1
kind: AgentTask
metadata: {name: task}
spec: {template: tasks, workingDir: app, prompt: sh echo line >file, verify: cat file}
