-- Prints Galaxy's jobs as JSON Lines, for Vortex UI to import. It only reads.
--
--   psql -X -f galaxy_jobs.sql -v since=2026-03-01 -v until=2026-04-01 galaxy > jobs.jsonl
--
-- Each of since (inclusive), until (exclusive) and ids (such as 4711,4712) may be left out.
-- Uploaded and pasted content, dataset names and very large values stay in the database.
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
    'galaxy', json_build_object(
        'state', job.state,
        'info', regexp_replace(left(job.info, 255), 'Input dataset ''.*', 'Input dataset [left out at import]'),
        'copied_from', job.copied_from_job_id,
        'imported', job.imported,
        'runner', job.job_runner_name,
        'resubmissions', (SELECT count(*) FROM job_state_history WHERE job_id = job.id AND state = 'resubmitted'),
        'tool_ran_out', job.state = 'error' AND encode(job.job_messages, 'escape') ~ '"error_level": *4\M',
        'metrics', (
            SELECT json_object_agg(metric_name, metric_value::float8 ORDER BY id) FROM job_metric_numeric
            WHERE job_id = job.id AND metric_name ~ '^(memory\.|cpu\.stat\.usage|cpuacct\.usage|runtime_|galaxy_)'
        )
    ),
    'tool', json_build_object(
        'id', job.tool_id,
        'version', job.tool_version,
        'uuid', dynamic_tool.uuid::text::uuid,
        'type', CASE WHEN dynamic_tool.tool_format = 'GalaxyUserTool' THEN 'user_defined' END,
        'resources', (
            SELECT json_object_agg(found[1], found[2]::float8)
            FROM regexp_matches(
                substring(convert_from(dynamic_tool.value, 'UTF8') FROM '\{[^{}]*"type": "resource"[^{}]*\}'),
                '"(\w+)": "?(\d{1,15}(?:\.\d{1,15})?)"?[,}]',
                'g'
            ) found
        )
    ),
    -- Only users' own tools are defined in the database.
    'unknown', CASE WHEN dynamic_tool.tool_format IS DISTINCT FROM 'GalaxyUserTool' THEN ARRAY['tool_type'] END,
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
            'hda_id', in_history.id,
            'dataset_id', dataset.id,
            'object_store_id', dataset.object_store_id,
            'size_gb', dataset.file_size::float8 / 1073741824,
            'extension', in_history.extension,
            'metadata', CASE
                WHEN octet_length(in_history.metadata) <= 50000 THEN convert_from(in_history.metadata, 'UTF8')
                -- Cut into its values without a cast to json, which one bad value would make fail.
                ELSE (
                    SELECT string_agg(
                        CASE WHEN length(piece) > 50000 THEN '"[left out at import]"' ELSE piece END, '' ORDER BY number
                    )
                    FROM (
                        SELECT number, string_agg(token, '' ORDER BY place) AS piece
                        FROM (
                            SELECT token, place, count(*) FILTER (WHERE depth <= 1) OVER (ORDER BY place) AS number
                            FROM (
                                SELECT found[1] AS token, place, coalesce(sum(
                                    (found[1] IN ('[', '{'))::int - (found[1] IN (']', '}'))::int
                                ) OVER (ORDER BY place ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), 0) AS depth
                                FROM regexp_matches(
                                    convert_from(in_history.metadata, 'UTF8'), '"(?:[^"\\]|\\.)*"|[][{}]|[^][{}"]+', 'g'
                                ) WITH ORDINALITY AS tokens (found, place)
                            ) nested
                        ) numbered
                        GROUP BY number
                    ) pieces
                )
            END
        ) ORDER BY input.id)
        FROM job_to_input_dataset input
        -- Despite its name, this column points at the dataset's place in a history.
        JOIN history_dataset_association in_history ON in_history.id = input.dataset_id
        JOIN dataset ON dataset.id = in_history.dataset_id
        WHERE input.job_id = job.id
    ),
    'stored_params', (
        SELECT coalesce(json_object_agg(name, CASE
            WHEN value IS NULL THEN 'null'
            WHEN octet_length(value) > 1000000
                OR name LIKE '%|\_\_identifier\_\_'
                OR job.tool_id IN ('upload1', '__DATA_FETCH__') AND name IN ('files', 'request_json')
                OR name IN ('paste_content', 'url_paste') AND value LIKE '"%'
                THEN '"[left out at import]"'
            WHEN octet_length(value) <= 4096 AND value !~ 'paste_content|url_paste' THEN value
            -- Each text within it, with its key where that marks pasted content.
            ELSE (
                SELECT string_agg(CASE
                    WHEN found[1] IS NOT NULL OR length(found[2]) > 4098 OR found[2] ~ '\\"(paste_content|url_paste)\\'
                        THEN coalesce(found[1], '') || '"[left out at import]"'
                    ELSE coalesce(found[2], found[3])
                END, '' ORDER BY place)
                FROM regexp_matches(
                    value, '("(?:paste_content|url_paste)": *)?("(?:[^"\\]|\\.)*")|([^"]+)', 'g'
                ) WITH ORDINALITY AS tokens (found, place)
            )
        END), '{}') FROM job_parameter
        WHERE job_id = job.id AND name IS NOT NULL
    ),
    'has_history', job.history_id IS NOT NULL,
    'history_tags', (
        SELECT json_agg(concat_ws(':', user_tname, user_value) ORDER BY id) FROM history_tag_association
        WHERE history_id = job.history_id AND user_tname IS NOT NULL
    )
))::text AS job
FROM job
LEFT JOIN galaxy_user ON galaxy_user.id = job.user_id
LEFT JOIN dynamic_tool ON dynamic_tool.id = job.dynamic_tool_id
WHERE (:'since' = '' OR job.create_time >= nullif(:'since', '')::timestamp)
  AND (:'since' = '' OR job.update_time >= nullif(:'since', '')::timestamp)  -- only this column has an index
  AND (:'until' = '' OR job.create_time < nullif(:'until', '')::timestamp)
  AND (:'ids' = '' OR job.id = ANY (string_to_array(:'ids', ',')::int[]))
ORDER BY job.id;
