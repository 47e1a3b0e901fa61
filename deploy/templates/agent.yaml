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

{{- /* Each setting is a variable, in which $$ keeps Kubernetes from expanding $(NAME). */}}
{{- $env := $agent.env }}
{{- range $flag, $value := .Values.settings }}
{{- $text := kindIs "slice" $value | ternary (join ";" $value) (kindIs "string" $value | ternary $value (toJson $value)) }}
{{- $env = append $env (dict "name" (printf "SCHEDPROBE_%s" ($flag | replace "-" "_" | upper)) "value" (replace "$" "$$" $text)) }}
{{- end }}
{{- $_ = set $agent "env" (concat $env .Values.env) }}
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
