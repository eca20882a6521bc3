-- The columns of Galaxy's tables that the import reads, and three made-up jobs.
CREATE TABLE job (id int, create_time timestamp, history_id int, tool_id varchar(255), tool_version text,
    dynamic_tool_id int, user_id int, destination_id varchar(255), destination_params bytea,
    state varchar(64), info varchar(255), copied_from_job_id int, imported boolean, job_runner_name varchar(255),
    job_messages bytea, update_time timestamp DEFAULT '2026-03-04');
CREATE TABLE job_metric_numeric (id serial, job_id int, plugin varchar(255), metric_name varchar(255),
    metric_value numeric(26, 7));
CREATE TABLE job_state_history (id serial, job_id int, state varchar(64));
CREATE TABLE job_parameter (id serial, job_id int, name varchar(255), value text);
CREATE TABLE job_to_input_dataset (id serial, job_id int, dataset_id int, name varchar(255));
CREATE TABLE history_dataset_association (id int, dataset_id int, extension varchar(64), metadata bytea);
CREATE TABLE dataset (id int, file_size numeric(15, 0), object_store_id varchar(255));
CREATE TABLE galaxy_user (id int, email varchar(255), username varchar(255));
CREATE TABLE role (id int, name varchar(255), deleted boolean);
CREATE TABLE user_role_association (id serial, user_id int, role_id int);
CREATE TABLE user_group_association (id serial, user_id int, group_id int);
CREATE TABLE group_role_association (id serial, group_id int, role_id int);
CREATE TABLE user_preference (id serial, user_id int, name varchar(255), value text);
CREATE TABLE history_tag_association (id serial, history_id int, user_tname varchar(255), user_value varchar(255));
CREATE TABLE dynamic_tool (id int, uuid char(32), tool_format varchar(255), value bytea);

INSERT INTO job VALUES
    (1, '2026-03-01 10:00', 5, 'align', '2.0', NULL, 7, 'small', convert_to('{"request": "a\\b"}', 'UTF8')),
    (2, '2026-03-02 10:00', NULL, 'own', NULL, 1, NULL, NULL, NULL),
    (3, '2026-03-03 10:00', NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO job_parameter (job_id, name, value) VALUES (1, 'mode', '{"depth": "5"}'), (1, 'broken', '{'), (1, 'off', 'false');
INSERT INTO job_to_input_dataset (job_id, dataset_id, name) VALUES (1, 20, 'reads'), (1, 20, 'reads1'), (1, NULL, 'unset');
INSERT INTO history_dataset_association VALUES (20, 30, 'fasta', convert_to('{"sequences": 9}', 'UTF8'));
INSERT INTO dataset VALUES (30, 2147483648), (20, 1);
INSERT INTO galaxy_user VALUES (7, 'ada@example.org', 'ada');
INSERT INTO role VALUES (1, 'by-group', false), (2, 'direct', false), (3, 'gone', true);
INSERT INTO user_role_association (user_id, role_id) VALUES (7, 3), (7, 2);
INSERT INTO user_group_association (user_id, group_id) VALUES (7, 4);
INSERT INTO group_role_association (group_id, role_id) VALUES (4, 1), (4, 2);
INSERT INTO user_preference (user_id, name, value) VALUES (7, 'extra_user_preferences', '{"a|b": "north"}'), (7, 'theme', 'x');
INSERT INTO history_tag_association (history_id, user_tname) VALUES (5, 'Training');
INSERT INTO dynamic_tool VALUES (1, '0123456789abcdef0123456789abcdef', 'GalaxyUserTool');
