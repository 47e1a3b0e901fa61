{{- $name := .Release.Name }}
{{- $daemonSet := .Files.Get "kubernetes/daemonset/daemonset.yaml" | fromYaml }}
{{- $pod := $daemonSet.spec.template.spec }}
{{- $agent := first $pod.containers }}

{{- $_ := set $daemonSet "metadata" (dict "name" $name "namespace" .Release.Namespace) }}
{{- $_ = set $daemonSet.spec.selector.matchLabels "app.kubernetes.io/instance" $name }}
{{- $_ = set $daemonSet.spec.template.metadata.labels "app.kubernetes.io/instance" $name }}

{{- $repository := required "set image.repository to where you pushed the image of make image" .Values.image.repository }}
{{- $_ = set $agent "image" (printf "%s:%v" $repository (.Values.image.tag | default .Chart.AppVersion)) }}
{{- $secrets := list }}
{{- range .Values.image.pullSecrets }}
{{- $secrets = append $secrets (dict "name" .) }}
{{- end }}
{{- $_ = set $pod "imagePullSecrets" $secrets }}

{{- $settings := deepCopy .Values.settings }}
{{- if hasKey $settings "listen" }}
{{- fail "settings.listen cannot be set, since the health checks and the scrape need port 9464" }}
{{- end }}
{{- /* Helm reads a bare off as false. */}}
{{- if eq (toJson $settings.budget) "false" }}
{{- $_ = set $settings "budget" "off" }}
{{- end }}
{{- /* The file comes from an annotation, so a change of it restarts the pods. */}}
{{- $_ = set $daemonSet.spec.template.metadata.annotations "schedprobe/settings" (toJson $settings) }}
{{- $file := dict "path" "agent.yaml" "fieldRef" (dict "fieldPath" "metadata.annotations['schedprobe/settings']") }}
{{- $_ = set $pod "volumes" (append $pod.volumes (dict "name" "settings" "downwardAPI" (dict "items" (list $file)))) }}
{{- $_ = set $agent "volumeMounts" (append $agent.volumeMounts (dict "name" "settings" "mountPath" "/etc/schedprobe")) }}
{{- $_ = set $agent "args" (append $agent.args "--config=/etc/schedprobe/agent.yaml") }}
{{- $_ = set $agent "env" (concat $agent.env .Values.env) }}
{{- $_ = unset $agent "envFrom" }}

{{- if .Values.sysAdmin }}
{{- $_ = set $agent.securityContext.capabilities "add" (append $agent.securityContext.capabilities.add "SYS_ADMIN") }}
{{- end }}
{{- $_ = mergeOverwrite $agent.resources .Values.resources }}
{{- $_ = mergeOverwrite $pod.nodeSelector .Values.nodeSelector }}
{{- $_ = set $pod "affinity" .Values.affinity }}
{{- $_ = set $pod "priorityClassName" (.Values.priorityClassName | default $name) }}
{{- toYaml $daemonSet }}

{{- if not .Values.priorityClassName }}
{{- $class := .Files.Get "kubernetes/daemonset/priorityclass.yaml" | fromYaml }}
{{- $_ = set $class.metadata "name" $name }}
---
{{ toYaml $class }}
{{- end }}
