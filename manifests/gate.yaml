# The gate of drift-sync, for Rancher's management cluster ("local") on Kubernetes 1.30 or later.
#
# It names no cluster and does not depend on your policy. What differs between clusters is in annotations that the
# service keeps. Read "Leave the gate" in docs/gate.md before you delete it.
#
# The service probes both policies with dry runs, and recognises their answers by the text. Do not reword those.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  # The fence: Rancher's operator gets no setting of an imported cluster, so it can undo nothing in AWS.
  name: drift-sync-gate
  annotations:
    drift-sync.cattle.io/revision: '2'
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [eks.cattle.io]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [eksclusterconfigs]
  matchConditions:
    - name: is-ranchers
      expression: request.namespace == 'cattle-global-data'
    - name: not-terminating
      expression: request.operation == 'CREATE' || !has(oldObject.metadata.deletionTimestamp)
    - name: not-a-restore
      expression: >-
        !(request.userInfo.username in ["system:serviceaccount:cattle-resources-system:rancher-backup"])
    # An update is judged by the stored object, so that it cannot leave the gate and set values in one write.
    - name: is-imported
      expression: >-
        (request.operation == 'CREATE' ? object : oldObject).?spec.?imported.orValue(dyn(null)) == true
  variables:
    - name: before
      expression: >-
        request.operation == 'CREATE' ? dyn({}) : oldObject.spec
    - name: optedOut
      expression: >-
        request.operation != 'CREATE' &&
        oldObject.metadata.?annotations[?'drift-sync.cattle.io/method'].orValue('') == 'mirror'
    # A cluster whose operator already enforces settings is fenced once the service has cleared them.
    - name: isCleared
      expression: >-
        ['kubernetesVersion', 'tags', 'loggingTypes', 'publicAccess', 'privateAccess', 'publicAccessSources',
        'ebsCSIDriver', 'nodeGroups'].all(key, variables.before[?key].orValue(dyn(null)) == null)
    # Only the listed keys may get a value, so a setting that a later operator adds is fenced too.
    - name: setsValue
      expression: >-
        has(object.spec) && object.spec.exists(key,
        !(key in ['amazonCredentialSecret', 'displayName', 'region', 'imported', 'serviceRole']) &&
        object.spec[key] != null && object.spec[key] != variables.before[?key].orValue(dyn(null)))
    - name: isProbe
      expression: request.?dryRun.orValue(false) && request.?options.?fieldManager.orValue('') == 'drift-sync-probe'
  # The API server reports the first that fails, so a probe learns the object's state from the message.
  validations:
    - expression: variables.optedOut || !variables.isCleared || !(variables.isProbe || variables.setsValue)
      message: "This cluster is gated: a save waits for drift-sync, and does not reach Rancher's operator."
    - expression: '!(variables.isProbe && variables.optedOut)'
      message: This dry run is a probe by drift-sync, and the cluster has opted out.
    - expression: '!variables.isProbe'
      message: This dry run is a probe by drift-sync, and the policy is in force.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: drift-sync-gate
spec:
  policyName: drift-sync-gate
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  # Tells whoever saves an EKS cluster, at once, if the save would be lost or would do harm.
  name: drift-sync-gate-saves
  annotations:
    drift-sync.cattle.io/revision: '2'
spec:
  # Clusters have no schema. One that these rules cannot read must stay open to repair, and the fence still holds.
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
      - apiGroups: [management.cattle.io]
        apiVersions: [v3]
        operations: [UPDATE, DELETE]
        resources: [clusters]
  matchConditions:
    - name: not-rancher
      expression: >-
        request.operation == 'DELETE' || !request.userInfo.username.startsWith('system:serviceaccount:cattle-system:')
    - name: not-drift-sync
      expression: request.?options.?fieldManager.orValue('') != 'drift-sync'
    - name: not-terminating
      expression: '!has(oldObject.metadata.deletionTimestamp)'
    - name: not-a-restore
      expression: >-
        !(request.userInfo.username in ["system:serviceaccount:cattle-resources-system:rancher-backup"])
    - name: is-eks
      expression: type(oldObject.?spec.?eksConfig.orValue(dyn(null))) == map
  variables:
    - name: sent
      expression: "request.operation == 'DELETE' ? oldObject : object"
    - name: isImported
      expression: oldObject.spec.eksConfig.?imported.orValue(dyn(null)) == true
    - name: before
      expression: oldObject.spec.eksConfig
    - name: after
      expression: >-
        type(variables.sent.?spec.?eksConfig.orValue(dyn(null))) == map ? variables.sent.spec.eksConfig : dyn({})
    - name: applied
      expression: >-
        type(oldObject.?status.?appliedSpec.?eksConfig.orValue(dyn(null))) == map
        ? oldObject.status.appliedSpec.eksConfig : dyn({})
    # Rancher's last view of AWS, from which its form is filled.
    - name: upstream
      expression: >-
        type(oldObject.?status.?eksStatus.?upstreamSpec.orValue(dyn(null))) == map
        ? oldObject.status.eksStatus.upstreamSpec : dyn({})
    - name: annotations
      expression: oldObject.metadata.?annotations.orValue(dyn({}))
    # The stamp says when a form was opened. It is '0' while the cluster enters the gate.
    - name: stamp
      expression: variables.annotations[?'drift-sync.rancher.io/form'].orValue('')
    - name: sentStamp
      expression: variables.sent.metadata.?annotations[?'drift-sync.rancher.io/form'].orValue('')
    # A mirrored cluster's stamps, the stored one and the save's: a digest of the settings, then GROUP=DESIRED_SIZE.
    - name: settings
      expression: >-
        [oldObject, variables.sent].map(cluster,
        string(cluster.metadata.?annotations[?'drift-sync.rancher.io/settings'].orValue('')).split(','))
    - name: enforced
      expression: >-
        ['kubernetesVersion', 'tags', 'loggingTypes', 'publicAccess', 'privateAccess', 'publicAccessSources',
        'ebsCSIDriver', 'nodeGroups']
    - name: optedOut
      expression: variables.annotations[?'drift-sync.cattle.io/method'].orValue('') == 'mirror'
    # The save would reach the operator: Rancher created the cluster, or it has opted out, or has yet to enter the gate.
    - name: isMirrored
      expression: >-
        !variables.isImported || variables.optedOut || variables.stamp in ['', '0'] &&
        variables.enforced.exists(key, variables.applied[?key].orValue(dyn(null)) != null)
    # Of the stored config and the new one: whether it has the shape that the rancher2 Terraform provider sends.
    - name: byProvider
      expression: >-
        [variables.before, variables.after].map(config,
        ['publicAccess', 'privateAccess'].all(key, config[?key].orValue(dyn(null)) == null) &&
        ['tags', 'loggingTypes', 'publicAccessSources'].all(key, config[?key].orValue(dyn(null)) != null))
    # kubectl and GitOps agents name a field manager. Rancher does not, when it writes for its form or the provider.
    - name: isTool
      expression: request.?options.?fieldManager.orValue('') != ''
    - name: isProvider
      expression: variables.isImported && variables.byProvider[1] && !variables.isTool

    # `edits` names what `save` changes in `base`. Behind the gate the provider's own settings are never applied, so
    # there it is the waiting save that is examined.
    - name: save
      expression: >-
        variables.isProvider && !variables.isMirrored ? variables.before : variables.after
    - name: base
      expression: >-
        variables.isMirrored ? variables.before : variables.upstream
    - name: groups
      expression: >-
        [variables.save, variables.base, variables.upstream].map(config,
        type(config.?nodeGroups.orValue(dyn(null))) == list ? config.nodeGroups : dyn([]))
    - name: names
      expression: variables.groups.map(groups, groups.map(group, string(group.nodegroupName)))
    - name: sharedGroups
      expression: >-
        variables.groups[0].filter(group, group.nodegroupName in variables.names[1]).map(group,
        [group, variables.groups[1][variables.names[1].indexOf(string(group.nodegroupName))]])
    # The form fills in the contents of a user's template unasked, and clears an SSH key that EC2 does not list.
    - name: holders
      expression: >-
        [{'path': dyn(''), 'save': dyn(variables.save), 'base': dyn(variables.base), 'keys': dyn(
        ['kubernetesVersion', 'tags', 'loggingTypes', 'publicAccess', 'privateAccess', 'publicAccessSources',
        'ebsCSIDriver', 'secretsEncryption', 'kmsKey', 'ipFamily'] +
        ['subnets', 'securityGroups', 'serviceRole'].filter(key,
        variables.save[?key].orValue(dyn(null)) != variables.applied[?key].orValue(dyn(null))))}] +
        variables.sharedGroups.map(pair, {'path': dyn('nodeGroups[' + string(pair[0].nodegroupName) + '].'),
        'save': dyn(pair[0]), 'base': dyn(pair[1]), 'keys': dyn(
        ['version', 'minSize', 'maxSize', 'desiredSize', 'labels', 'tags', 'launchTemplate', 'subnets', 'nodeRole',
        'requestSpotInstances', 'spotInstanceTypes', 'gpu'] +
        (pair[1].?launchTemplate.orValue(dyn(null)) != null ? [] :
        ['diskSize', 'imageId', 'instanceType', 'userData', 'resourceTags'] +
        (pair[0].?ec2SshKey.orValue(dyn('')) == '' ? [] : ['ec2SshKey'])))})
    # Null is no edit, an empty value equals a missing one, lists have no order, and Rancher trims strings.
    - name: editsByHolder
      expression: >-
        variables.holders.map(holder, holder.keys.filter(key,
        [holder.save[?key].orValue(dyn(null))].all(new, new != null &&
        [holder.base[?key].orValue(dyn(null))].all(old, new != old && (
        old == null ? !(new in [dyn(''), dyn(false), dyn([]), dyn({})]) :
        type(new) == string ? new.trim() != old.trim() :
        type(new) == list ? !(new.all(item, item in old) && old.all(item, item in new)) :
        type(new) != map || size(new) != size(old) || new.exists(name, !(name in old) ||
        new[name] != old[name] && (type(new[name]) != string || new[name].trim() != old[name].trim())))))
        ).map(key, string(holder.path) + string(key))) +
        [variables.save.?nodeGroups.orValue(dyn(null)) == null ? [] :
        (variables.names[0].filter(name, !(name in variables.names[1])) +
        variables.names[1].filter(name, !(name in variables.names[0]))).map(name, 'nodeGroups[' + name + '].exists')]
    - name: edits
      expression: >-
        variables.editsByHolder.filter(ids, size(ids) > 0).map(ids, ids.join(',')).join(',').split(',').filter(id, id != '')

    - name: refusal
      expression: variables.annotations[?'drift-sync.cattle.io/refuse-edits'].orValue('')
    - name: accepted
      expression: >-
        variables.annotations[?'drift-sync.cattle.io/accept-edits'].orValue('').split(',').filter(id, id != '')
    - name: refused
      expression: >-
        variables.edits.filter(id, variables.isTool || !(id in variables.accepted ||
        id.contains('].') && 'nodeGroups[*].' + id.split('].')[1] in variables.accepted))
    # The service cannot take a save that it cannot read, so such a save must not block its own repair.
    - name: saveWaits
      expression: >-
        !variables.isMirrored &&
        variables.enforced.exists(key, variables.before[?key].orValue(dyn(null)) != null) &&
        variables.enforced.exists(key,
        variables.before[?key].orValue(dyn(null)) != variables.applied[?key].orValue(dyn(null))) &&
        [[dyn('kubernetesVersion'), dyn(string)], [dyn('tags'), dyn(map)], [dyn('loggingTypes'), dyn(list)],
        [dyn('publicAccess'), dyn(bool)], [dyn('privateAccess'), dyn(bool)], [dyn('publicAccessSources'), dyn(list)],
        [dyn('ebsCSIDriver'), dyn(bool)], [dyn('nodeGroups'), dyn(list)]].all(pair,
        type(variables.before[?string(pair[0])].orValue(dyn(null))) in [pair[1], dyn(type(null))]) &&
        (variables.before.?nodeGroups.orValue(dyn(null)) == null || variables.before.nodeGroups.all(group,
        type(group.?nodegroupName.orValue(dyn(null))) == string && ['minSize', 'maxSize', 'desiredSize'].all(key,
        type(group[?key].orValue(dyn(null))) in [dyn(int), dyn(type(null))])))
    - name: isSameSave
      expression: >-
        variables.stamp == variables.sentStamp && variables.enforced.all(key,
        variables.before[?key].orValue(dyn(null)) == variables.after[?key].orValue(dyn(null)))

    # An autoscaler's step alone does not outdate a form, unless the size that the form showed would now remove nodes.
    - name: shrunk
      expression: >-
        variables.sharedGroups.filter(pair, type(pair[0].?desiredSize.orValue(dyn(null))) == int &&
        string(pair[0].nodegroupName) + '=' + string(pair[0].desiredSize) in variables.settings[1] &&
        variables.settings[0].exists(size, size.startsWith(string(pair[0].nodegroupName) + '=') &&
        int(size.split('=')[1]) > pair[0].desiredSize))

    # While AWS updates a setting, the service keeps it null. `filled` names those to which the save gives a value.
    - name: suspension
      expression: variables.annotations[?'drift-sync.cattle.io/suspended'].orValue('')
    - name: filled
      expression: >-
        variables.enforced.filter(key, key != 'tags' && variables.suspension.contains('"' + key + '":') &&
        variables.before[?key].orValue(dyn(null)) == null && variables.after[?key].orValue(dyn(null)) != null)
    - name: updated
      expression: oldObject.status.conditions.filter(condition, condition.type == 'Updated')[0]

    # What a write by the provider would do to a mirrored import, though its HCL does not ask for it.
    - name: emptied
      expression: >-
        ['tags', 'loggingTypes', 'publicAccessSources'].filter(key, size(variables.after[key]) == 0 &&
        variables.after[key] != variables.before[?key].orValue(dyn(null)) &&
        [variables.before, variables.upstream].exists(config, config[?key].orValue(dyn(null)) != null &&
        config[key].exists(item, !(item in ['0.0.0.0/0', '::/0']))))
    - name: reset
      expression: >-
        variables.groups[0].filter(group, [group.?minSize, group.?maxSize, group.?desiredSize, group.?diskSize].map(
        value, value.orValue(dyn(null))) == [dyn(2), dyn(2), dyn(2), dyn(20)] &&
        group.?instanceType.orValue(dyn(null)) == 't3.medium' &&
        (variables.groups[1] + variables.groups[2]).exists(known, known.nodegroupName == group.nodegroupName &&
        [known.?minSize, known.?maxSize, known.?desiredSize].exists(value,
        !(value.orValue(dyn(null)) in [dyn(null), dyn(2)])))).map(group, 'node group ' + string(group.nodegroupName))
    # With ignore_changes the provider sends its state, which has 0 or "" where the HCL would have a value. And its
    # state keeps the last list of groups that it saw, however long the spec has had none.
    - name: isStale
      expression: >-
        variables.groups[0].exists(group, group.?diskSize.orValue(dyn(null)) == 0 ||
        group.?instanceType.orValue(dyn(null)) == '' && group.?requestSpotInstances.orValue(dyn(null)) != true) &&
        size(variables.edits) > 0 ||
        size(variables.groups[0]) > 0 && size(variables.groups[1]) == 0 &&
        variables.names[2].exists(name, !(name in variables.names[0]))
  validations:
    - expression: >-
        !(variables.isImported && request.?dryRun.orValue(false) &&
        request.?options.?fieldManager.orValue('') == 'drift-sync-probe')
      message: This dry run is a probe by drift-sync, and revision 2 of the manifest is in force.

    # One save at a time, as a second would overwrite the first. The provider is held back only by a save with an edit
    # that the service has yet to read.
    - expression: >-
        !variables.saveWaits || variables.isSameSave || variables.isProvider && (variables.byProvider[0] ||
        variables.refusal != '' && size(variables.accepted) == 0 || size(variables.upstream) == 0 ||
        size(variables.edits) == (variables.refusal == '' ? 0 : size(variables.refused)))
      message: >-
        An earlier change to this cluster is still waiting for drift-sync, so yours was not saved. Reload the page and
        try again in a minute.

    # Refuse the edits that the service would not apply.
    - expression: >-
        variables.refusal == '' || variables.isMirrored || variables.isProvider || variables.after == variables.before ||
        size(variables.upstream) == 0 || size(variables.refused) == 0
      messageExpression: >-
        'Not saved, as Rancher may not change ' + variables.refused[0] +
        (size(variables.refused) > 1 ? ' (and ' + string(size(variables.refused) - 1) + ' more)' : '') + '. ' +
        string(variables.refusal) + ' If you changed no EKS setting, reload the page.'
      message: Not saved, as Rancher may not change this EKS setting. If you changed none, reload the page.

    # No stale save. A tool that sends no stamp has read nothing that could be stale.
    - expression: >-
        !variables.isMirrored || variables.after == variables.before || variables.settings[0][0] == '' ||
        variables.settings[0][0] == variables.settings[1][0] || variables.isTool && variables.settings[1][0] == ''
      message: Not saved, as this cluster has changed since you read it. Reload the page, or plan again.
    - expression: '!variables.isMirrored || size(variables.shrunk) == 0'
      messageExpression: >-
        'Not saved, as node group ' + string(variables.shrunk[0][0].nodegroupName) +
        ' has grown since you read it, and would lose nodes. Reload the page, or plan again.'
    # A form fills a suspended setting from a view that may be old. While the operator is parked, the service has time to
    # take that out again. Once Rancher has a view from after the update, every save passes, as the service may be down.
    - expression: >-
        !variables.isMirrored || variables.isTool || size(variables.filled) == 0 ||
        (variables.updated.status == 'Unknown' ? variables.filled.all(key, key != 'nodeGroups' &&
        variables.after[key] == variables.upstream[?key].orValue(dyn(null))) :
        int(variables.annotations[?'clusters.management.cattle.io/ke-last-refresh'].orValue('0')) >
        int(timestamp(variables.updated.lastUpdateTime)))
      messageExpression: >-
        'Not saved, as AWS is updating ' + variables.filled[0] +
        '. Reload the page, or plan again, a minute after that update has ended.'
    # The form sends an empty list of groups if Rancher had no view of AWS when it was opened.
    - expression: >-
        !(variables.isMirrored && variables.after.?nodeGroups.orValue(dyn(null)) == [] &&
        variables.before.?nodeGroups.orValue(dyn(null)) == null &&
        (size(variables.upstream) == 0 || variables.settings[1][0] == '' && size(variables.groups[2]) > 0))
      message: >-
        Not saved, as an empty list of node groups would delete them all in AWS. Reload the page once Rancher shows the
        groups, or use Edit YAML.

    # With no list of groups, the operator could not delete a cluster that it created.
    - expression: >-
        request.operation != 'DELETE' || variables.isImported || size(variables.groups[1]) > 0 ||
        !variables.suspension.contains('"nodeGroups":')
      message: >-
        Not deleted, as drift-sync has suspended this cluster's node groups while AWS updates one. Wait for the update to
        end. If drift-sync has stopped, save the cluster's form once.

    - expression: >-
        !(variables.isMirrored && variables.isProvider) || variables.after == variables.before ||
        size(variables.emptied + variables.reset) == 0
      messageExpression: >-
        'Not saved, as the rancher2 provider would reset ' + (variables.emptied + variables.reset)[0] +
        ' in AWS. Let drift-sync gate this cluster, or declare the values that AWS has.'
    - expression: '!(variables.isMirrored && variables.isProvider && variables.isStale)'
      message: >-
        Not saved, as the rancher2 provider would send old values from its state to AWS. Plan again. If that does not
        help, import the resource again, or let drift-sync gate this cluster.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: drift-sync-gate-saves
spec:
  policyName: drift-sync-gate-saves
  validationActions: [Deny]
