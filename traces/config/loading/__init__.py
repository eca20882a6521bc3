"""Finds the files that TPV reads, in its order, from loose files, a playbook or a Helm chart."""
