-- Prints Galaxy's jobs as JSON Lines, for Vortex UI to import. It only reads.
--
--   psql -X -f galaxy_jobs.sql -v since=2026-03-01 -v until=2026-04-01 galaxy > jobs.jsonl
--
-- Each of since (inclusive), until (exclusive) and ids (such as 4711,4712) may be left out.
\set QUIET on
\set ON_ERROR_STOP on
\set FETCH_COUNT 1000
\pset format unaligned
\pset tuples_only on
\if :{?since} \else \set since '' \endif
\if :{?until} \else \set until '' \endif
\if :{?ids} \else \set ids '' \endif
SELECT json_strip_nulls(json_build_object(
    'id', job.id::text,
    'seed', job.id,
    'time', job.create_time,
    'destination', job.destination_id,
    'destination_params', convert_from(job.destination_params, 'UTF8'),
    'tool', json_build_object(
        'id', job.tool_id,
        'version', job.tool_version,
        'uuid', dynamic_tool.uuid::text::uuid,
        'type', CASE WHEN dynamic_tool.tool_format = 'GalaxyUserTool' THEN 'user_defined' END
    ),
    'unknown', json_build_array('tool_type'),
    'user', CASE WHEN galaxy_user.id IS NOT NULL THEN json_build_object(
        'id', galaxy_user.id,
        'email', galaxy_user.email,
        'username', galaxy_user.username,
        -- Direct roles come before those of groups, as in Galaxy. TPV applies only the first that matches.
        'roles', (
            SELECT json_agg(name ORDER BY place) FROM (
                SELECT role.name, min(ARRAY[held.source, held.id]) AS place
                FROM (
                    SELECT role_id, 1 AS source, id FROM user_role_association WHERE user_id = galaxy_user.id
                    UNION ALL
                    SELECT granted.role_id, 2, granted.id
                    FROM user_group_association member
                    JOIN group_role_association granted ON granted.group_id = member.group_id
                    WHERE member.user_id = galaxy_user.id
                ) held
                JOIN role ON role.id = held.role_id
                WHERE role.deleted IS NOT TRUE AND role.name IS NOT NULL
                GROUP BY role.id, role.name
            ) roles
        ),
        'preferences', (
            SELECT value FROM user_preference
            WHERE user_id = galaxy_user.id AND name = 'extra_user_preferences'
            ORDER BY id DESC LIMIT 1
        )
    ) END,
    'inputs', (
        SELECT json_agg(json_build_object(
            'name', input.name,
            'dataset_id', dataset.id,
            'size_gb', coalesce(dataset.file_size, 0)::float8 / 1073741824,
            'extension', in_history.extension,
            'metadata', convert_from(in_history.metadata, 'UTF8')
        ) ORDER BY input.id)
        FROM job_to_input_dataset input
        -- Despite its name, this column points at the dataset's place in a history.
        JOIN history_dataset_association in_history ON in_history.id = input.dataset_id
        JOIN dataset ON dataset.id = in_history.dataset_id
        WHERE input.job_id = job.id
    ),
    'stored_params', (
        SELECT coalesce(json_object_agg(name, coalesce(value, 'null')), '{}') FROM job_parameter
        WHERE job_id = job.id AND name IS NOT NULL
    ),
    'history_tags', (
        SELECT json_agg(user_tname ORDER BY id) FROM history_tag_association
        WHERE history_id = job.history_id AND user_tname IS NOT NULL
    )
))::text AS job
FROM job
LEFT JOIN galaxy_user ON galaxy_user.id = job.user_id
LEFT JOIN dynamic_tool ON dynamic_tool.id = job.dynamic_tool_id
WHERE (:'since' = '' OR job.create_time >= nullif(:'since', '')::timestamp)
  AND (:'until' = '' OR job.create_time < nullif(:'until', '')::timestamp)
  AND (:'ids' = '' OR job.id = ANY (string_to_array(:'ids', ',')::int[]))
ORDER BY job.id;
